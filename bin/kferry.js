#!/usr/bin/env node
// npm only warns of an old Node, which would then fail in some obscure way, perhaps in the middle of a job.

if (Number.parseInt(process.versions.node, 10) < 26) {
  process.stderr.write(`error: kferry needs Node 26 or newer, and this is Node ${process.versions.node}.\n`);
  process.stderr.write('Install a newer Node, then run kferry again.\n');
  process.exit(1);
}
(await import('node:module')).enableCompileCache();
await import('../dist/cli/main.js');
