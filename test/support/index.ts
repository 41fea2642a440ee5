// What tests import. Benchmarks and scripts import the files beside this one, which do not need vitest.
import { randomBytes } from 'node:crypto';
import { afterAll } from 'vitest';
import { type ClusterSpec, type SharedOptions, startClusters } from './clusters.ts';
import { killStragglers } from './command.ts';

export * from './clusters.ts';
export * from './command.ts';
export * from './eventually.ts';
export * from './judge.ts';
export type * from './judge-types.ts';
export * from './mirror-maker.ts';
export * from './paths.ts';
export * from './proxy.ts';
export * from './tools.ts';

/** Await this at the top of a test file. The clusters, and any command still running, end after its last test. */
export async function bootClusters<Name extends string>(specs: Record<Name, ClusterSpec>, options?: SharedOptions) {
  const clusters = await startClusters(specs, options);
  afterAll(async () => {
    killStragglers();
    await clusters[Symbol.asyncDispose]();
  });
  return clusters;
}

/** A topic or group name that no other test has. */
export const freshName = (stem = 'topic') => `${stem}-${randomBytes(4).toString('hex')}`;
