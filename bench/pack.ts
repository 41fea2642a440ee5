// Times `pack` and `stamp` alone, on one partition's Fetch response of each shape: node bench/pack.ts [PATTERN]
import { pack } from '../src/mirror/pack.ts';
import { CODECS, type Codec } from '../src/model/records.ts';
import { stamp } from '../src/records/stamp.ts';
import { type SourceBatch, requestFor, writeBatch } from '../test/support/batches.ts';

interface Shape {
  name: string;
  codec: Codec;
  valueBytes: number;
  /** Records in the nth batch. */
  records: (n: number) => number;
  transactional?: boolean;
  thinned?: boolean;
}

const shapes: Shape[] = [
  { name: 'one record a batch', codec: 'none', valueBytes: 200, records: () => 1 },
  ...CODECS.flatMap((codec) => [
    { name: '1 to 5 records a batch', codec, valueBytes: 200, records: (n: number) => 1 + (n % 5) },
    { name: '10-record transactions', codec, valueBytes: 200, records: () => 10, transactional: true },
    { name: 'a third compacted away', codec, valueBytes: 200, records: () => 200, thinned: true },
  ]),
  { name: '16 kB batches', codec: 'none', valueBytes: 1000, records: () => 16 },
  { name: '13 kB batches', codec: 'lz4', valueBytes: 1000, records: () => 30 },
];

const WORDS = ['shipped', 'pending', 'Amsterdam', 'Lisbon', 'express', 'standard', 'card', 'invoice'];
const below = (bound: number) => Math.floor(Math.random() * bound);

function json(sizeBytes: number): Buffer {
  let text = '';
  while (text.length < sizeBytes) {
    text += JSON.stringify({ order: below(1e9), status: WORDS[below(8)], city: WORDS[below(8)], cents: below(1e5) });
  }
  return Buffer.from(text.slice(0, sizeBytes));
}

function response({ codec, valueBytes, records, transactional, thinned }: Shape): Buffer {
  const batches: Buffer[] = [];
  for (let offset = 0, sizeBytes = 0, n = 0; sizeBytes < 1 << 20; n++) {
    const length = records(n);
    const all = Array.from({ length }, (_, i) => ({
      offset: offset + i,
      timestamp: BigInt(1.8e12 + offset + i),
      key: Buffer.from(`key-${below(1e6)}`),
      value: json(valueBytes),
      headers: [],
    }));
    const kept = all.filter(() => !thinned || below(3) > 0);
    const batch: SourceBatch = { baseOffset: offset, length, codec, records: kept, transactional };
    batches.push(writeBatch(batch));
    sizeBytes += batches.at(-1)!.length;
    offset += length;
    if (transactional) batches.push(writeBatch({ baseOffset: offset++, length: 1, records: [], marker: 'commit' }));
  }
  return Buffer.concat(batches);
}

/** Stands in for the copy loop's pooled frames. */
const pool = Buffer.alloc(4 << 20);
const cpuMicros = () => process.cpuUsage().user + process.cpuUsage().system;

for (const shape of shapes.filter(({ name, codec }) => new RegExp(process.argv[2] ?? '').test(`${codec} ${name}`))) {
  const fetched = response(shape);
  let used = 0;
  const allocate = (sizeBytes: number) => pool.subarray(used, (used += sizeBytes));
  const request = requestFor(Buffer.from(fetched), { allocate });
  const rounds: number[] = [];
  let parcelCount = 0;
  for (let round = 0; round < 7; round++) {
    let records = 0;
    let micros = 0;
    while (micros < 40_000) {
      fetched.copy(request.records);
      used = 0;
      const start = cpuMicros();
      const { parcels } = pack(request);
      for (const { bytes } of parcels) stamp(bytes, { idHigh: 1, idLow: 2, epoch: 0 }, records);
      // Native buffers are freed between turns of the event loop.
      await new Promise(setImmediate);
      micros += cpuMicros() - start;
      records += parcels.reduce((sum, { count }) => sum + count, 0);
      parcelCount = parcels.length;
    }
    rounds.push(micros / records);
  }
  const median = rounds.slice(2).sort((a, b) => a - b)[2]!;
  console.log(
    `${shape.codec.padEnd(7)}${shape.name.padEnd(25)}${median.toFixed(2)} µs a record, ${parcelCount} parcels a MiB`,
  );
}
