import type { Producer } from '../model/records.ts';
import { AT, ATTRIBUTE } from './batch.ts';
import { feed, shift } from './crc.ts';

/**
 * Makes a batch ours, in place. The checksum is patched, never recomputed, so the payload is not read and damage
 * that it suffered on the way is still caught by the target broker.
 */
export function stamp(batch: Buffer, producer: Producer, sequence: number): void {
  const before = feed(0, batch, AT.attributes, AT.count);
  // Under a delete horizon the base timestamp is that horizon, and the records' times count from it. So it stays.
  batch[AT.attributes + 1]! &= ~(ATTRIBUTE.transactional | ATTRIBUTE.deleteHorizon);
  batch.writeInt32BE(producer.idHigh, AT.idHigh);
  batch.writeInt32BE(producer.idLow, AT.idLow);
  batch.writeInt16BE(producer.epoch, AT.producerEpoch);
  batch.writeInt32BE(sequence, AT.baseSequence);
  const change = shift(before ^ feed(0, batch, AT.attributes, AT.count), batch.length - AT.count);
  batch.writeInt32BE(batch.readInt32BE(AT.crc) ^ change, AT.crc);

  batch.writeInt32BE(0, AT.baseOffset);
  batch.writeInt32BE(0, AT.baseOffset + 4);
  batch.writeInt32BE(-1, AT.leaderEpoch);
}

/** Sequences wrap from 2^31 - 1 to 0. */
export function advanceSequence(sequence: number, count: number): number {
  return (sequence + count) & 0x7fffffff;
}
