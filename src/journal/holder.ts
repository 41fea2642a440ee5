import { hostname } from 'node:os';
import { type Holder, uniqueId } from './format.ts';

/** A new identity for this process, labelled so that an operator can find it. */
export function newHolder(random: () => number): Holder {
  const user = process.env['USER'] ?? process.env['USERNAME'];
  return { id: uniqueId(random), label: `${user ? `${user}@` : ''}${hostname()} (pid ${process.pid})` };
}
