import type { Command } from 'commander';
import type { CheckSection } from '../app/check.js';
import { EXIT } from './exit.js';
import { indent } from './render.js';
import { Session } from './session.js';

export function checkCommand(program: Command): void {
  program
    .command('check')
    .description("check the config, then each system's reachability and rights; it changes nothing")
    .action(async (_options: unknown, command: Command) => {
      const session = new Session(command);
      const { catalog } = await import('../app/catalog.js');
      const { loadConfig } = await import('../config/load.js');
      const { checkUp } = await import('../app/check.js');

      const sections = await checkUp(loadConfig(session.configPath, catalog));
      const errors = sections
        .flatMap(({ findings }) => findings)
        .filter(({ level }) => level === 'error').length;
      const verdict =
        errors === 0 ? 'Ready to serve.' : `${errors} ${errors === 1 ? 'error' : 'errors'} to mend.`;
      session.print({ ok: errors === 0, checks: sections }, () => [
        ...sections.flatMap(describeSection),
        '',
        verdict,
      ]);
      if (errors > 0) process.exitCode = EXIT.failed;
    });
}

function describeSection({ subject, findings }: CheckSection): string[] {
  const lines = findings.flatMap((finding) => {
    const line = `${finding.level.padEnd(9)}${finding.message}`;
    return finding.level === 'ok' ? [line] : [line, `${'fix'.padEnd(9)}${finding.fix}`];
  });
  return [subject, ...indent(lines)];
}
