import { createHash } from 'node:crypto';

/**
 * Where a record was born travels in the producer id of its batch, so loops stop without opening it:
 *
 *     | 12-bit tag | 20 random bits | 32-bit hash of the origin |
 *
 * The tag puts the id above 2^62, which brokers, counting from 0, never reach.
 */
export type OriginId = number & { readonly brand: 'origin' };

const TAG = 0x6b6;
const RANDOM_BITS = 20;

export function originId(clusterId: string, topicId: string): OriginId {
  return createHash('sha256').update(`${clusterId}/${topicId}`).digest().readInt32BE(0) as OriginId;
}

/** Undefined for a batch that kferry did not write, which was therefore born where it is. */
export function originOf(idHigh: number, idLow: number): OriginId | undefined {
  return idHigh >>> RANDOM_BITS === TAG ? (idLow as OriginId) : undefined;
}

/** The random bits keep a recreated flow from meeting the sequences of its predecessor. */
export function newProducerIdHigh(random: () => number): number {
  return (TAG << RANDOM_BITS) | Math.floor(random() * 2 ** RANDOM_BITS);
}
