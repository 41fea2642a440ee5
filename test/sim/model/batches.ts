// The batches that only brokers and other producers make: thinned, empty, transactional, control, restamped.

import { CODECS, type Codec, type KafkaRecord, type Producer } from '../../../src/model/records.ts';
import { AT, ATTRIBUTE, HEADER_BYTES, MAGIC } from '../../../src/records/batch.ts';
import { compress } from '../../../src/records/compression.ts';
import { checksum } from '../../../src/records/crc.ts';
import { encodeBatch } from '../../../src/records/encode.ts';
import { stamp } from '../../../src/records/stamp.ts';

export type StoredRecord = KafkaRecord & { offset: number };

/** Sets attribute bits and recomputes the checksum, in place. */
export function seal(batch: Buffer, attributes = 0): Buffer {
  batch[AT.attributes + 1]! |= attributes;
  batch.writeInt32BE(checksum(batch, AT.attributes, batch.length), AT.crc);
  return batch;
}

export function batchBy(producer: Producer, sequence: number, records: KafkaRecord[], codec: Codec = 'none'): Buffer {
  const batch = encodeBatch(records, codec);
  stamp(batch, producer, sequence);
  return batch;
}

export function markerBy(producer: Producer, commit: boolean, timestampMs: number): Buffer {
  const record = { timestampMs, key: Buffer.of(0, 0, 0, commit ? 1 : 0), value: Buffer.alloc(6), headers: [] };
  return seal(batchBy(producer, -1, [record]), ATTRIBUTE.control | ATTRIBUTE.transactional);
}

/** What the cleaner leaves: the old header and offset range around the survivors. */
export function thinned(original: Buffer, survivors: readonly StoredRecord[], deleteHorizonMs?: number): Buffer {
  const baseOffset = Number(original.readBigInt64BE(AT.baseOffset));
  const baseTimestampMs = deleteHorizonMs ?? survivors[0]?.timestampMs ?? -1;
  const plain = survivors.flatMap(({ offset, timestampMs, key, value, headers }) => {
    const head = [0, ...varint(timestampMs - baseTimestampMs), ...varint(offset - baseOffset)];
    const tail = headers.flatMap((header) => [...field(header.key), ...field(header.value)]);
    const body = [...head, ...field(key), ...field(value), ...varint(headers.length), ...tail];
    return [...varint(body.length), ...body];
  });
  const codec = survivors.length === 0 ? 'none' : CODECS[original[AT.attributes + 1]! & ATTRIBUTE.codec]!;
  const batch = Buffer.concat([original.subarray(0, HEADER_BYTES), compress(codec, Buffer.from(plain))]);
  batch[AT.magic] = MAGIC;
  batch[AT.attributes + 1]! &= ~(ATTRIBUTE.codec | ATTRIBUTE.deleteHorizon);
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeInt32BE(survivors.length, AT.count);
  batch.writeBigInt64BE(BigInt(baseTimestampMs), AT.baseTimestamp);
  if (survivors.length > 0) {
    batch.writeBigInt64BE(BigInt(Math.max(...survivors.map((record) => record.timestampMs))), AT.maxTimestamp);
  }
  return seal(batch, CODECS.indexOf(codec) | (deleteHorizonMs === undefined ? 0 : ATTRIBUTE.deleteHorizon));
}

const field = (bytes: Buffer | null) => (bytes === null ? varint(-1) : [...varint(bytes.length), ...bytes]);

function varint(value: number): number[] {
  const digits: number[] = [];
  let zigzag = value < 0 ? -2 * value - 1 : 2 * value;
  for (; zigzag > 0x7f; zigzag = Math.floor(zigzag / 128)) digits.push(0x80 | (zigzag % 128));
  return [...digits, zigzag];
}
