/// <reference types="node" />
// Writes batches as brokers store them, the slow and obvious way, sharing no code with src/records.
import { gzipSync, zstdCompressSync } from 'node:zlib';
import { crc32c } from '@node-rs/crc32';
import { compressFrameSync } from 'lz4-napi';
import { compressSync } from 'snappy';
import type { PackRequest } from '../../src/mirror/parcel.ts';
import { sourceOffset } from '../../src/model/offsets.ts';
import { CODECS, type Codec, type RecordHeader } from '../../src/model/records.ts';
import type { OriginId } from '../../src/routes/origin.ts';

export interface SourceRecord {
  offset: number;
  timestamp: bigint;
  key: Buffer | null;
  value: Buffer | null;
  headers: RecordHeader[];
}

export interface SourceBatch {
  baseOffset: number;
  /** How many offsets it covers. */
  length: number;
  records: SourceRecord[];
  codec?: Codec;
  /** Snappy in xerial framing, and lz4 with its checksums. */
  framed?: boolean;
  producer?: { idHigh: number; idLow: number };
  leaderEpoch?: number;
  transactional?: boolean;
  marker?: 'commit' | 'abort';
  appendTime?: bigint;
  deleteHorizon?: bigint;
  maxTimestamp?: bigint;
  /** Stands in for the encoded and compressed records. */
  payload?: Buffer;
}

function varint(value: number | bigint): Buffer {
  const signed = BigInt.asIntN(64, BigInt(value));
  const bytes = [];
  let rest = (signed << 1n) ^ (signed >> 63n);
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) + 128);
  return Buffer.from([...bytes, Number(rest)]);
}

const fixed = (size: number, value: number | bigint) =>
  Buffer.from(
    BigInt.asUintN(8 * size, BigInt(value))
      .toString(16)
      .padStart(2 * size, '0'),
    'hex',
  );
const sized = (bytes: Buffer | null) => (bytes ? [varint(bytes.length), bytes] : [varint(-1)]);

export function xerial(plain: Buffer, blockBytes = 100): Buffer {
  const parts: Buffer[] = [Buffer.from('82534e41505059000000000100000001', 'hex')];
  for (let at = 0; at < plain.length; at += blockBytes) {
    const block = compressSync(plain.subarray(at, at + blockBytes));
    parts.push(fixed(4, block.length), block);
  }
  return Buffer.concat(parts);
}

export function squeeze(codec: Codec, plain: Buffer, framed = false): Buffer {
  if (codec === 'gzip') return gzipSync(plain);
  if (codec === 'zstd') return zstdCompressSync(plain);
  if (codec === 'lz4') return compressFrameSync(plain, { contentChecksum: framed, blockChecksums: framed });
  if (codec === 'snappy') return framed ? xerial(plain) : compressSync(plain);
  return plain;
}

export function writeBatch(batch: SourceBatch): Buffer {
  const { baseOffset, marker, codec = 'none', producer = { idHigh: 0, idLow: 7 } } = batch;
  const markerKey = fixed(4, marker === 'commit' ? 1 : 0);
  const records = marker
    ? [{ offset: baseOffset, timestamp: 0n, key: markerKey, value: fixed(6, 0), headers: [] }]
    : batch.records;
  const baseTimestamp = batch.deleteHorizon ?? records[0]?.timestamp ?? -1n;
  const largest = records.reduce((max, { timestamp }) => (timestamp > max ? timestamp : max), -1n);
  const plain = records.flatMap(({ offset, timestamp, key, value, headers }) =>
    sized(
      Buffer.concat([
        fixed(1, 0),
        varint(timestamp - baseTimestamp),
        varint(offset - baseOffset),
        ...sized(key),
        ...sized(value),
        varint(headers.length),
        ...headers.flatMap((header) => [...sized(header.key), ...sized(header.value)]),
      ]),
    ),
  );
  const flags = [batch.appendTime, batch.transactional || marker, marker, batch.deleteHorizon];
  const covered = Buffer.concat([
    fixed(
      2,
      flags.reduce((bits: number, flag, i) => bits + (flag ? 8 << i : 0), CODECS.indexOf(codec)),
    ),
    fixed(4, batch.length - 1),
    fixed(8, baseTimestamp),
    fixed(8, batch.appendTime ?? batch.maxTimestamp ?? largest),
    fixed(4, producer.idHigh),
    fixed(4, producer.idLow),
    fixed(2, 3),
    fixed(4, 11),
    fixed(4, records.length),
    batch.payload ?? squeeze(codec, Buffer.concat(plain), batch.framed),
  ]);
  const head = [fixed(8, baseOffset), fixed(4, covered.length + 9), fixed(4, batch.leaderEpoch ?? 0), fixed(1, 2)];
  return Buffer.concat([...head, fixed(4, crc32c(covered)), covered]);
}

export const [OWN, FORWARDED, DROPPED, UNKNOWN] = [1, -2, 3, 4] as [OriginId, OriginId, OriginId, OriginId];

type Changes = Partial<Omit<PackRequest, 'link' | 'from'>> & { from?: number; link?: Partial<PackRequest['link']> };

export function requestFor(records: Buffer, { from = 0, link, ...rest }: Changes = {}): PackRequest {
  return {
    records,
    aborted: [],
    from: sourceOffset(from),
    maxSpans: 100_000,
    link: {
      partitions: 12,
      ownOrigin: OWN,
      forwards: new Set([FORWARDED]),
      drops: new Set([DROPPED]),
      maxBatchBytes: 1_048_588,
      targetCompacted: false,
      ...link,
    },
    ...rest,
  };
}
