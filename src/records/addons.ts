// Most commands open no compressed batch, so these native modules load when they are first used.

import { createRequire } from 'node:module';
import type * as Lz4 from 'lz4-napi';
import type * as Snappy from 'snappy';

const require = createRequire(import.meta.url);
const loaded: { lz4?: typeof Lz4; snappy?: typeof Snappy } = {};

export const lz4 = () => (loaded.lz4 ??= require('lz4-napi') as typeof Lz4);
export const snappy = () => (loaded.snappy ??= require('snappy') as typeof Snappy);

/** For those that open batches: a module that fails to load must not pass for damaged data. */
export function loadAddons(): void {
  lz4();
  snappy();
}
