import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { kferry, type TestCluster } from '../../support/index.ts';

const MAINS = {
  topics: 'org.apache.kafka.tools.TopicCommand',
  'reassign-partitions': 'org.apache.kafka.tools.reassign.ReassignPartitionsCommand',
  'leader-election': 'org.apache.kafka.tools.LeaderElectionCommand',
};

export interface Said {
  code: number | null;
  stdout: string;
  stderr: string;
}

const folder = mkdtempSync(join(tmpdir(), 'kferry-stand-ins-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;

export function file(content: object | string): string {
  const path = join(folder, `${files++}.json`);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

/** The exit code and stdout, less any stack trace. */
export function result({ code, stdout }: Said) {
  return { code, stdout: stdout.replace(/^(?:\w+\.)+\w+Exception: [^]*/m, '') };
}

/** One script and its stand-in, on one cluster. A command line is a string with spaces between its words. */
export function scriptOn(cluster: TestCluster, name: keyof typeof MAINS) {
  const wordsOf = (line: string) => [
    ...(line.includes('--bootstrap-') ? [] : ['--bootstrap-server', cluster.node(1).address]),
    ...line.split(' '),
  ];
  const ours = (line: string): Promise<Said> => kferry([name, ...wordsOf(line)]);
  const kafkas = (line: string): Promise<Said> =>
    cluster.judge.run(new URL('Scripts.java', import.meta.url), 'run', { main: MAINS[name], words: wordsOf(line) });

  /** For a command that changes nothing: both must give the same result, which is returned. */
  async function both(line: string): Promise<Said> {
    const [theirs, mine] = await Promise.all([kafkas(line), ours(line)]);
    expect(result(mine), `${line}\n${mine.stderr}`).toEqual(result(theirs));
    expect(mine.stdout + mine.stderr).not.toMatch(/^\s+at /m);
    if (theirs.code !== 0 && theirs.stdout === '') expect(firstLine(mine.stderr)).toBe(firstLine(theirs.stderr));
    return mine;
  }

  /** For a change: Kafka's script makes it, `undo` takes it back, and the stand-in must then say the same. */
  async function inTurn(line: string, undo: () => Promise<unknown>): Promise<Said> {
    const theirs = await kafkas(line);
    await undo();
    const mine = await ours(line);
    expect(result(mine), `${line}\n${mine.stderr}`).toEqual(result(theirs));
    return mine;
  }
  return { ours, kafkas, both, inTurn };
}

const firstLine = (text: string) => text.split('\n')[0];
