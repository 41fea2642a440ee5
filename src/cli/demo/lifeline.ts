import { Socket } from 'node:net';

/** Set for a command whose fourth pipe leads to the demo. */
export const LIFELINE = 'KFERRY_LIFELINE';

/** `kill -9` cannot be passed on, so a command of the demo watches a pipe that closes when the demo dies. */
export function dieWithDemo(): void {
  if (!process.env[LIFELINE]) return;
  delete process.env[LIFELINE];
  const die = () => process.kill(process.pid, 'SIGKILL');
  new Socket({ fd: 3 }).on('close', die).on('error', die).resume().unref();
}
