// What the stand-ins share: how they take flags, connect, print and fail.

import { type Command, Option } from '@commander-js/extra-typings';
import type { ClusterAccess } from '../../config/connect.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { KferryError } from '../../model/errors.ts';
import { clusterFromFlags, namedCluster, withAddressFlags } from '../cluster-flags.ts';
import type { Cli } from '../command.ts';
import { printable } from '../terminal.ts';
import { Given, Misuse } from './arguments.ts';

export interface Script {
  /** Each flag as `--help` shows it, and what it does. */
  flags: Record<string, string>;
  /** Throws a `Misuse` for flags that do not go together. */
  check(session: Session): void;
  run(session: Session): Promise<void>;
  /** Where and how the script reports an error. */
  complain(session: Session, message: string): void;
}

/** One run of a stand-in. */
export class Session {
  readonly given: Given;
  readonly #cli: Cli;

  constructor(cli: Cli, given: Given) {
    this.#cli = cli;
    this.given = given;
  }

  get signal(): AbortSignal {
    return this.#cli.signal;
  }

  get namesCluster(): boolean {
    const { bootstrapServer, cluster } = namedCluster(this.#clusterFlags());
    return (bootstrapServer ?? cluster) !== undefined;
  }

  /** Kafka's text, on stdout. */
  print(text: string, end = '\n'): void {
    process.stdout.write(printable(text) + end);
  }

  /** On stderr, which is also where everything goes that Kafka's script would not say. */
  readonly warn = (text: string): void => this.#cli.terminal.note(text);

  fail(): void {
    this.#cli.endAs('failed');
  }

  access(address?: string): Promise<ClusterAccess> {
    const flags = this.#clusterFlags();
    return clusterFromFlags({ ...flags, bootstrapServer: address ?? flags.bootstrapServer });
  }

  async connect(): Promise<Cluster> {
    const [{ connect }, access] = await Promise.all([import('../../config/connect.ts'), this.access()]);
    return connect(access, { signal: this.signal, log: this });
  }

  #clusterFlags() {
    const { given } = this;
    const { KFERRY_COMMAND_CONFIG, KFERRY_CONFIG } = process.env;
    return {
      bootstrapServer: given.text('bootstrap-server'),
      cluster: given.text('cluster'),
      commandConfig: given.text('command-config') ?? given.text('admin.config') ?? (KFERRY_COMMAND_CONFIG || undefined),
      config: KFERRY_CONFIG || undefined,
    };
  }
}

export function standIn(command: Command, cli: Cli, script: Script): Command {
  withAddressFlags(command);
  for (const [flag, description] of Object.entries(script.flags)) command.option(flag, description);
  command
    .addOption(new Option('--zookeeper [address]').hideHelp())
    .version(command.parent?.version() ?? '', '--version');
  const session = new Session(cli, new Given(command));
  // Without the program's handler, the parser's own errors exit 1, as Kafka's do.
  command.exitOverride(() => {});
  command.allowUnknownOption().allowExcessArguments();
  return command.action(async () => {
    try {
      checkWords(command, session);
      script.check(session);
      await script.run(session);
    } catch (error) {
      if (!(error instanceof KferryError)) throw error;
      if (error instanceof Misuse) session.warn(error.message);
      else script.complain(session, error.message);
      session.warn(error.remedy || `Run "kferry ${command.name()} --help" for its flags and examples.`);
      session.fail();
    }
  });
}

function checkWords(command: Command, { given, warn }: Session): void {
  if (given.has('zookeeper')) {
    throw new Misuse(
      'zookeeper is not a recognized option',
      `Kafka's tools now ask a broker, not ZooKeeper. With a broker's address, run:\n  ${modernForm(command, given)}`,
    );
  }
  const unknown = command.args.find((word) => /^-./.test(word));
  if (unknown) throw new Misuse(`${unknown.replace(/^--?|=.*/gs, '')} is not a recognized option`);
  // Kafka's scripts pass over these in silence, so `--broker-list 1, 2` plans for one broker.
  if (command.args.length > 0) warn(`These words belong to no flag, and are ignored: ${command.args.join(' ')}`);
}

function modernForm(command: Command, given: Given): string {
  const quoted = (value: string) => (/^[\w.,:=/-]*$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`);
  const flags = given.names
    .filter((name) => name !== 'zookeeper' && name !== 'bootstrap-server')
    .flatMap((name) => given.all(name).map((value) => `--${name} ${quoted(value)}`.trim()));
  const address = given.all('bootstrap-server')[0] ?? 'HOST:9092';
  return ['kferry', command.name(), '--bootstrap-server', address, ...flags].join(' ');
}
