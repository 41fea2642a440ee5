import { setFlagsFromString } from 'node:v8';

/**
 * On a large machine V8 lets its young generation grow to 128 MB, and its old one to four times what is live.
 * That makes a worker no faster. Only the command does this: a library must leave its host's heap alone.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=100');
}
