import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const repoRoot = resolve(import.meta.dirname, '../..');

const samples = resolve(repoRoot, '../shared/samples');

/** The samples live beside the checkout and may be absent: `test.skipIf(!hasSamples)`. */
export const hasSamples = existsSync(samples);

export const samplePath = (...parts: string[]) => join(samples, ...parts);
