import { parseArgs } from 'node:util';
import type { Launch } from '../../shared/contract/bridge.ts';

interface LaunchContext {
  env: Record<string, string | undefined>;
  /** Unpackaged, Electron's first plain argument is the app itself. */
  namesApp: boolean;
}

function asText(value: string | boolean | undefined): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** Chromium's own switches share the command line, so unknown ones are passed over. */
export function parseLaunch(args: string[], { env, namesApp }: LaunchContext): Launch {
  const { values, positionals } = parseArgs({
    // On Windows, Electron accepts arguments after a URL only behind a `--`.
    args: args.filter((arg) => arg !== '--'),
    strict: false,
    options: {
      connection: { type: 'string', short: 'c' },
      admin: { type: 'string' },
      'sandbox-demo': { type: 'boolean' },
      'no-watch': { type: 'boolean' },
      require: { type: 'string', short: 'r' },
    },
  });
  return {
    connection: asText(values.connection) ?? asText(env.WEIR_CONNECTION),
    adminUrl: asText(values.admin),
    topic: positionals[namesApp ? 1 : 0],
    sandboxDemo: values['sandbox-demo'] === true,
    noWatch: values['no-watch'] === true,
  };
}
