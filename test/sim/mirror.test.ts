import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Running } from '../support/command.ts';

const MAIN = fileURLToPath(new URL('main.ts', import.meta.url));

/** In a process of its own, since a mutant changes the code as it is loaded. */
async function sim(...flags: string[]) {
  const { stdout, stderr } = await new Running(process.execPath, [MAIN, '--json', ...flags], { timeoutMs: 170_000 })
    .result;
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout);
}

test.concurrent('under seeded faults nothing is lost or repeated, and a seed replays exactly', async () => {
  const all = await sim('--seeds', '60');
  expect(all.failed).toEqual([]);
  expect(all.counts['seen: a train']).toBeGreaterThan(100);
  expect(all.counts['seen: a silent train']).toBeGreaterThan(100);

  const last = await sim('--seed', '56', '--seeds', '5');
  expect(last.fingerprints).toEqual(all.fingerprints.slice(-5));
});

// The faults that each safeguard is there for. With all kinds to choose from, it takes hundreds or thousands of seeds.
// The search starts at a seed that is known to fail, and goes on from there if a change has moved the faults.
for (const [mutant, faults, seed] of [
  ['promise', 'crash between|hold a request|kill a broker', 26],
  ['read-back', 'claim at once', 3],
  ['lease', 'wake an owner', 14],
  ['quiet', 'write is held', 1],
  ['train-state', 'a train', 24],
  ['train-end', 'a train', 5],
  ['train-seam', 'elsewhere inside', 3],
  ['stale-registry', 'isolate a broker|another name', 446],
] as const) {
  test.concurrent(`without the safeguard "${mutant}", a seed fails that passes with it`, async () => {
    const search = ['--seed', String(seed), '--seeds', '2000', '--bail'];
    const { failed } = await sim('--mutant', mutant, '--faults', faults, ...search);
    expect(failed).toHaveLength(1);
    expect(failed[0].violations.map(({ check }: { check: string }) => check)).not.toContain('crash');

    expect((await sim('--faults', faults, '--seed', String(failed[0].seed))).failed).toEqual([]);
  });
}
