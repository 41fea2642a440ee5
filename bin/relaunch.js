import { spawn, spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';

const RUNTIME = `node-${process.platform}-${process.arch}`;
const LIFELINE_FD = 3;

/** A checkout has Node 24 among its packages. Anywhere else npm fetches it once, and keeps it. */
function findNode24() {
  try {
    return createRequire(import.meta.url).resolve(`${RUNTIME}/bin/node`);
  } catch {
    const exec = [
      'exec',
      '--yes',
      '--prefer-offline',
      `--package=${RUNTIME}@24`,
      '--',
      'node',
      '-p',
      'process.execPath',
    ];
    const { status, stdout } = spawnSync('npm', exec, { encoding: 'utf8' });
    return status === 0 && stdout.trim() !== process.execPath ? stdout.trim() : undefined;
  }
}

/** Runs the launcher again on Node 24, passing on signals and the exit code. */
export function relaunch(launcherUrl) {
  process.stderr.write(`kferry needs Node 24 and this is Node ${process.versions.node}: using Node 24 from npm.\n`);
  const node = process.env.KFERRY_RELAUNCHED ? undefined : findNode24();
  if (!node) {
    process.stderr.write(`npm could not supply ${RUNTIME}@24. Install Node 24 or newer, then run kferry again.\n`);
    process.exit(1);
  }

  const child = spawn(node, [fileURLToPath(launcherUrl), ...process.argv.slice(2)], {
    stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
    env: { ...process.env, KFERRY_RELAUNCHED: '1' },
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}

/** `kill -9` cannot be passed on, so the relaunched process watches a pipe that closes when its launcher dies. */
export function dieWithLauncher() {
  delete process.env.KFERRY_RELAUNCHED;
  const die = () => process.kill(process.pid, 'SIGKILL');
  new Socket({ fd: LIFELINE_FD }).on('close', die).on('error', die).resume().unref();
}
