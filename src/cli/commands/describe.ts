import { healthOf } from '../../balance/health.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { showHealth } from '../planning/health-view.ts';
import { usingLayout, withLayoutFlags } from '../planning/layout-source.ts';

const describe: CommandDefinition = (command, cli) =>
  withLayoutFlags(command)
    .option('--check', 'exit 3 if there is trouble')
    .addOption(outputOption())
    .description('Show brokers, racks, skew, unhealthy partitions, and what losing each rack would stop')
    .addHelpText(
      'after',
      examples(
        'kferry describe --bootstrap-server localhost:9092',
        'kferry describe --cluster eu --check -o json',
        'kferry describe --snapshot topics.txt --log-dirs log-dirs.txt --racks 1=a,2=b,3=c',
      ),
    )
    .action((flags) =>
      usingLayout(cli, flags, async (snapshot) => {
        const health = healthOf(snapshot);
        if (flags.output === 'json') cli.terminal.json(health);
        else await showHealth(cli.terminal, health);
        if (flags.check && !health.healthy) cli.endAs('different');
      }),
    );

export default describe;
