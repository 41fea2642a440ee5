#!/usr/bin/env node
// An installed command starts on the system's Node, so this file must run on an old one.

if (Number.parseInt(process.versions.node, 10) < 24) {
  (await import('./relaunch.js')).relaunch(import.meta.url);
} else {
  if (process.env.KFERRY_RELAUNCHED) (await import('./relaunch.js')).dieWithLauncher();
  (await import('node:module')).enableCompileCache();
  await import('../dist/cli/main.js');
}
