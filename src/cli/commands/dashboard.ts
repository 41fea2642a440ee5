import type { Config } from '../../config/config.ts';
import { clusterFromFlags, withAddressFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples } from '../command.ts';
import { withMirrorFlags } from '../mirror-flags.ts';
import { allowHostOption, listenOption } from '../status/listen-flags.ts';
import { maxLagOption, mirrorsFromFlags, type SubjectFlags } from '../status/subject.ts';

async function oneCluster(flags: SubjectFlags): Promise<{ config: Config }> {
  const cluster = await clusterFromFlags(flags);
  return { config: { clusters: new Map([[cluster.name, cluster]]), residency: [], mirrors: [] } };
}

const dashboard: CommandDefinition = (command, cli) =>
  withAddressFlags(withMirrorFlags(command))
    .addOption(listenOption('where to serve it (default: 127.0.0.1:9464)'))
    .addOption(allowHostOption())
    .addOption(maxLagOption())
    .addHelpText(
      'after',
      examples(
        'kferry dashboard',
        'kferry dashboard --from kafka-a:9092 --to kafka-b:9092',
        'kferry dashboard --bootstrap-server localhost:9092',
        'kferry dashboard --listen 0.0.0.0:9464 --allow-host kferry.example.com',
      ),
    )
    .action(async (flags) => {
      const subject = (await mirrorsFromFlags(flags, command)) ?? (await oneCluster(flags));
      const [{ serveDashboard }, log] = await Promise.all([import('../../server/serve.ts'), cli.log()]);
      const options = { ...subject, ...flags.listen, allowHosts: flags.allowHost, log, signal: cli.signal };
      const { url, closed } = await serveDashboard(options);
      cli.terminal.print(`The dashboard is at ${url}`);
      await closed;
    });

export default dashboard;
