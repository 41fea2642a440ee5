/**
 * Offsets are doubles, exact up to 2^53: 285 years of a million records a second on one partition.
 * The brands keep a source offset from being used as a target one.
 */
export type SourceOffset = number & { readonly side: 'source' };
export type TargetOffset = number & { readonly side: 'target' };

export const sourceOffset = (offset: number) => offset as SourceOffset;
export const targetOffset = (offset: number) => offset as TargetOffset;
