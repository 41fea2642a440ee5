export { loadConfig } from './config/load.ts';
export { runMirror } from './mirror/run.ts';
export { KferryError } from './model/errors.ts';
