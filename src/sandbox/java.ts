import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify, stripVTControlCharacters } from 'node:util';
import { KferryError, messageOf } from '../model/errors.ts';
import { cached } from './cache.ts';

const OLDEST_JAVA = 25;
const TOOL_TIMEOUT_MS = 10 * 60_000;
const INSTALL_JAVA =
  `Install a JDK ${OLDEST_JAVA} or newer ("apt install openjdk-${OLDEST_JAVA}-jdk-headless" or "brew install openjdk"), ` +
  'and put it on PATH or set JAVA_HOME. Only the sandbox and the demo need it.';

/** Trades peak speed for a start that costs little CPU. */
export const QUICK_START_FLAGS = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-XX:-UsePerfData',
  '-XX:MetaspaceSize=256m',
];

export const asset = (name: string) => fileURLToPath(new URL(`../../assets/sandbox/${name}`, import.meta.url));

export function jdkTool(name: 'java' | 'javac' | 'jar'): string {
  return process.env.JAVA_HOME ? join(process.env.JAVA_HOME, 'bin', name) : name;
}

interface ToolCall {
  /** What to tell someone who lacks the program. */
  install?: string;
  /** What to tell someone for whom it fails. */
  remedy?: string;
  env?: Record<string, string>;
  signal?: AbortSignal;
}

/** Runs a program to its end and gives all that it printed. */
export async function runTool(program: string, args: string[], call: ToolCall = {}): Promise<string> {
  const { install = INSTALL_JAVA, remedy = install, signal } = call;
  try {
    const env = { ...process.env, ...call.env };
    const { stdout, stderr } = await promisify(execFile)(program, args, { env, signal, timeout: TOOL_TIMEOUT_MS });
    return stdout + stderr;
  } catch (cause) {
    signal?.throwIfAborted();
    const { code, stdout = '', stderr = '' } = cause as { code?: unknown; stdout?: string; stderr?: string };
    if (code === 'ENOENT') {
      const message = `The sandbox needs "${program}", which is not installed.`;
      throw new KferryError({ code: 'SANDBOX_TOOL_MISSING', message, remedy: install, cause });
    }
    const output = stripVTControlCharacters(stdout + stderr).trim() || messageOf(cause);
    const message = `"${program}" failed: ${output.split('\n[ERROR]')[0]?.slice(0, 2000)}`;
    throw new KferryError({ code: 'SANDBOX_TOOL_FAILED', message, remedy, cause });
  }
}

let banner: Promise<string> | undefined;

/** What `java -version` prints, once it is known to be new enough. */
export async function javaVersion(): Promise<string> {
  const text = await (banner ??= runTool(jdkTool('java'), ['-version']));
  const major = Number(/version "(?:1\.)?(\d+)/.exec(text)?.[1]);
  if (major >= OLDEST_JAVA) return text;
  throw new KferryError({
    code: 'SANDBOX_JAVA_TOO_OLD',
    message: `The sandbox needs Java ${OLDEST_JAVA} or newer, and "${jdkTool('java')}" is Java ${major}.`,
    remedy: INSTALL_JAVA,
  });
}

/** Compiles sources into a cached jar and gives its path. */
export async function compileJar(name: string, sources: string[], classPath: string[], signal?: AbortSignal) {
  const texts = await Promise.all(sources.map((source) => readFile(source, 'utf8')));
  const folder = await cached({ name, key: [await javaVersion(), ...classPath, ...texts], signal }, async (draft) => {
    const classes = join(draft, 'classes');
    const quick = QUICK_START_FLAGS.map((flag) => `-J${flag}`);
    // Inline concatenation spares each run the start-up of the method-handle kind.
    const flags = ['-proc:none', '-nowarn', '-XDstringConcat=inline', '-d', classes];
    await runTool(jdkTool('javac'), [...quick, ...flags, '-cp', classPath.join(delimiter), ...sources], { signal });
    await runTool(jdkTool('jar'), [...quick, 'cf', join(draft, `${name}.jar`), '-C', classes, '.'], { signal });
  });
  return join(folder, `${name}.jar`);
}
