import { setFlagsFromString } from 'node:v8';

/**
 * On a large machine V8 lets its young generation grow to 128 MB, and its old one to four times what is live, which
 * would take a worker past 250 MB. A library must leave its host's heap alone.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=80');
}
