import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { kafkaRuntime } from '../../src/sandbox/runtime.ts';
import { eventually, Judge, kferry, Running, startKferry } from '../support/index.ts';
import { JudgeProcess } from '../support/judge-process.ts';

const scratch = mkdtempSync(join(tmpdir(), 'kferry-test-'));
const emptyFolder = () => mkdtempSync(join(scratch, 'case-'));
afterAll(() => rmSync(scratch, { recursive: true }));
await kafkaRuntime();

// Node would keep the built command's compile cache in TMPDIR, which these tests expect to end empty.
process.env.NODE_DISABLE_COMPILE_CACHE = '1';

const SMALL = ['sandbox', '--clusters', '1', '--brokers', '1'];

/** Every process of a sandbox names its folder, which is inside TMPDIR. */
async function processesIn(folder: string): Promise<{ pid: number; command: string }[]> {
  const { stdout } = await new Running('ps', ['-A', '-ww', '-o', 'pid=,args=']).result;
  const lines = stdout.split('\n').filter((line) => line.includes(`${folder}/kferry-sandbox-`));
  return lines.map((command) => ({ pid: Number.parseInt(command), command }));
}

async function expectNothingLeft(folder: string) {
  expect(await processesIn(folder)).toEqual([]);
  expect(readdirSync(folder)).toEqual([]);
}

async function jvmIn(folder: string): Promise<number> {
  const jvm = (await processesIn(folder)).find(({ command }) => command.includes('kferry.sandbox.Launcher'));
  return jvm!.pid;
}

describe.concurrent('kferry sandbox', () => {
  test('serves the clusters that its config names, and leaves nothing after Ctrl-C', async () => {
    const TMPDIR = emptyFolder();
    const flags = '--clusters eu,us --brokers 2 --racks 2 --log-dirs 2 --set num.partitions=7'.split(' ');
    await using sandbox = startKferry(['sandbox', ...flags], { env: { TMPDIR } });
    await using java = await JudgeProcess.start();
    await sandbox.waitFor('Ready.');
    await sandbox.waitFor('mirrors:');

    const { clusters } = parse(sandbox.stdout);
    const judge = new Judge(java, { 'bootstrap.servers': clusters.us.bootstrap });
    expect((await judge.brokers()).map(({ id, rack }) => `${id}${rack}`)).toEqual(['1a', '2b']);
    const settings = await judge.brokerConfigs(2, { all: true });
    expect(settings['num.partitions']).toBe('7');
    expect(settings['log.dirs']!.split(',')).toHaveLength(2);

    const cwd = emptyFolder();
    writeFileSync(join(cwd, 'kferry.yaml'), sandbox.stdout);
    expect(await kferry(['describe', '--cluster', 'eu'], { cwd })).toMatchObject({ code: 0 });

    expect(await sandbox.stop()).toMatchObject({ code: 0 });
    await expectNothingLeft(TMPDIR);
  });

  test('leaves nothing after kill -9, even with its JVM frozen', async () => {
    const TMPDIR = emptyFolder();
    await using sandbox = startKferry([...SMALL, '-o', 'json'], { env: { TMPDIR } });
    await sandbox.waitFor(/^}$/m);
    expect(existsSync(JSON.parse(sandbox.stdout).folder)).toBe(true);
    process.kill(await jvmIn(TMPDIR), 'SIGSTOP');
    await sandbox.kill();
    await eventually(() => expectNothingLeft(TMPDIR));
  });

  test('leaves nothing after Ctrl-C during the start', async () => {
    const TMPDIR = emptyFolder();
    await using sandbox = startKferry(SMALL, { env: { TMPDIR } });
    await eventually(() => jvmIn(TMPDIR), { everyMs: 20 });
    expect((await sandbox.stop()).stderr).not.toContain('error');
    await expectNothingLeft(TMPDIR);
  });

  test('exits 1 when Kafka dies', async () => {
    const TMPDIR = emptyFolder();
    await using sandbox = startKferry(SMALL, { env: { TMPDIR } });
    await sandbox.waitFor('Ready.');
    process.kill(await jvmIn(TMPDIR), 'SIGKILL');
    expect(await sandbox.result).toMatchObject({ code: 1, stderr: expect.stringContaining('ended with SIGKILL') });
    await expectNothingLeft(TMPDIR);
  });

  test('names a setting that Kafka refuses', async () => {
    const TMPDIR = emptyFolder();
    const result = await kferry([...SMALL, '--set', 'num.partitions=many'], { env: { TMPDIR } });
    expect(result).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Invalid value many for .* num.partitions/),
    });
    await expectNothingLeft(TMPDIR);
  });

  test('says what to install when Java is missing', async () => {
    const result = await kferry(SMALL, { env: { PATH: emptyFolder(), JAVA_HOME: undefined } });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Install a JDK 25') });
  });

  test('says what to install when Maven is missing', async () => {
    const java = process.env.PATH!.split(delimiter).find((folder) => existsSync(join(folder, 'java')));
    const JAVA_HOME = process.env.JAVA_HOME || join(java!, '..');
    const env = { PATH: emptyFolder(), JAVA_HOME, KAFKA_HOME: undefined, KFERRY_CACHE_DIR: emptyFolder() };
    expect(await kferry(SMALL, { env })).toMatchObject({ code: 1, stderr: expect.stringContaining('Install Maven') });
    expect(readdirSync(env.KFERRY_CACHE_DIR)).toEqual([]);
  });

  test.for([
    ['--brokers 0', 'cannot have 0 brokers'],
    ['--clusters eu,EU', 'Two clusters are named'],
    ['--clusters eu/west', 'not a cluster name'],
    ['--kafka-version 2.8.2', 'from 3.3.1 on'],
    ['--set log.dirs=data', 'The sandbox chooses "log.dirs" itself'],
  ])('refuses %s', async ([flags, message]) => {
    const result = await kferry(['sandbox', ...flags!.split(' ')]);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message!) });
  });
});
