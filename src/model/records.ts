export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

/** Listed in the order of their numbers in a batch's attributes. */
export type Codec = (typeof CODECS)[number];

export interface RecordHeader {
  key: Buffer;
  value: Buffer | null;
}

/** One decoded record. Null and empty are different, and headers may repeat. */
export interface KafkaRecord {
  timestampMs: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: RecordHeader[];
}

/** Who wrote a batch. The 64-bit producer id is kept as two signed 32-bit halves, so the copy loop needs no bigint. */
export interface Producer {
  idHigh: number;
  idLow: number;
  epoch: number;
}

/** From a Fetch response: this producer's batches are aborted from `firstOffset` up to its next marker. */
export interface AbortedTransaction {
  idHigh: number;
  idLow: number;
  firstOffset: number;
}
