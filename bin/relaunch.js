import { spawn, spawnSync } from 'node:child_process';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';

/** Runs the launcher again on Node 24 from npm, passing on signals and the exit code. */
export async function relaunch(launcherUrl) {
  process.stderr.write(`kferry needs Node 24 and this is Node ${process.versions.node}: using Node 24 from npm.\n`);
  const runtime = `node-${process.platform}-${process.arch}@24`;
  const found = spawnSync(
    'npm',
    ['exec', '--yes', '--prefer-offline', `--package=${runtime}`, '--', 'node', '-p', 'process.execPath'],
    { encoding: 'utf8' },
  );
  const node = found.status === 0 ? found.stdout.trim() : process.execPath;
  if (node === process.execPath) {
    process.stderr.write(`npm could not supply ${runtime}. Install Node 24 or newer, then run kferry again.\n`);
    process.exit(1);
  }

  const child = spawn(node, [fileURLToPath(launcherUrl), ...process.argv.slice(2)], { stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}
