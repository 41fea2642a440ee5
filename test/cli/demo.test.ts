import { expect, test } from 'vitest';
import { listen } from '../security/mock-broker.ts';
import { Running } from '../support/command.ts';
import { repoRoot } from '../support/paths.ts';

test('a command of the demo does not outlive its kill -9', async () => {
  using from = await listen((socket) => socket.destroy());
  using to = await listen((socket) => socket.destroy());
  const script = `
    const { Stage } = await import('./src/cli/demo/stage.ts');
    const cli = { terminal: { print() {} }, signal: new AbortController().signal };
    await new Stage(cli, '.').run('dashboard --from ${from.bootstrap} --to ${to.bootstrap} --listen 127.0.0.1:0');`;
  await using demo = new Running(process.execPath, ['--input-type=module', '-e', script, 'src/cli/main.ts'], {
    cwd: repoRoot,
  });
  const [url] = await demo.waitFor(/http:\/\/127\.0\.0\.1:\d+\//);
  expect((await fetch(`${url}healthz`)).status).toBe(200);
  // The command shares the demo's output, which closes only when both have ended.
  expect(await demo.kill()).toMatchObject({ signal: 'SIGKILL' });
});
