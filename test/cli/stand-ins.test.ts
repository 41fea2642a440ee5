import { describe, expect, test } from 'vitest';
import { hasSamples, kferry, samplePath } from '../support/index.ts';

// Each of these must end before it connects, so the address is one that cannot be used.
const execute = (name: string) =>
  kferry([
    'reassign-partitions',
    '--bootstrap-server',
    'unused',
    '--execute',
    '--reassignment-json-file',
    samplePath('as-saved', name),
  ]);

describe.concurrent('the stand-ins', () => {
  test('answer --zookeeper with the modern form', async () => {
    const { code, stdout, stderr } = await kferry(['topics', '--zookeeper', 'zk:2181', '--describe', '--topic', 'a.*']);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toContain("kferry topics --bootstrap-server HOST:9092 --describe --topic 'a.*'\n");
  });

  test.for([
    ['leader-election --all', 'all is not a recognized option\n'],
    ['topics --list --topic', 'argument missing'],
    ['reassign-partitions --list', 'Please specify either --bootstrap-server or --bootstrap-controller\n'],
  ])('exit 1 on "%s"', async ([line, message]) => {
    expect(await kferry(line!.split(' '))).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(message!),
    });
  });

  test.skipIf(!hasSamples)('name the line of a missing comma', async () => {
    const { code, stdout } = await execute('plan-missing-comma.json');
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/^Error: .*json:3:5: a comma is missing before this\.\n$/),
    ]);
  });

  test.skipIf(!hasSamples)('say how to pick one plan from the whole output of --generate', async () => {
    expect(await execute('plan-pasted-with-headings.txt')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('holds two plans'),
      stderr: expect.stringContaining('Keep only the line of JSON under "Proposed"'),
    });
  });
});
