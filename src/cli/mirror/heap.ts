import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LARGE_HEAP_BYTES = 32 * 2 ** 20;
const LOOK_EVERY_MS = 200;

/**
 * On a large machine V8 lets its young generation grow to 128 MB, which makes a worker no faster, and its old one to
 * four times what is live, which is worth it only while that is little. A library must leave its host's heap alone.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  let wasLarge = false;
  const look = () => {
    const isLarge = getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES;
    if (isLarge !== wasLarge) setFlagsFromString(`--heap-growing-percent=${isLarge ? 100 : 300}`);
    wasLarge = isLarge;
  };
  setInterval(look, LOOK_EVERY_MS).unref();
}
