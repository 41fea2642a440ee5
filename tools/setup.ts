// Installs the dependencies when they are missing or stale.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  const install = spawnSync('npm ci --ignore-scripts --loglevel=error', { stdio: 'inherit', shell: true });
  process.exitCode = install.status ?? 1;
}
