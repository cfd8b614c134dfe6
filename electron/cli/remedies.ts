import type { Failure } from '../../shared/model/errors.ts';
import { FORMAT_NAMES } from '../../shared/model/produce.ts';
import type { Remedy } from '../../shared/model/remedy.ts';

const LISTINGS = {
  connections: 'List the saved ones with `weir connection list`, or give a URL.',
  topics: 'List the topics with `weir topics`.',
  streams: 'List the streams with `weir topics`.',
  consumers: 'List them with `weir consumers`.',
  transactions: 'List them with `weir transactions`.',
  mutes: 'List the mutes with `weir doctor mutes`.',
  clusters: 'List the records with `weir cluster`.',
  jobs: 'List the jobs with `weir jobs`.',
};
const TLS_FILES = { ca: 'CA file', cert: 'client certificate', key: 'client key' };

/** The fields in which results hold a failure. */
const FAILURE_FIELDS = new Set(['error', 'failure', 'refusal', 'stale']);
/** The fields that hold a message's content, which can look like anything and is printed as it is. */
const CONTENT_FIELDS = new Set(['decodedKey', 'decodedValue']);

export function describeRemedy(remedy: Remedy): string {
  switch (remedy.kind) {
    case 'list':
      return LISTINGS[remedy.what];
    case 'allowWrites':
      return `Allow writes in its settings, or with \`weir connection edit ${JSON.stringify(remedy.connection)} --allow-writes\`.`;
    case 'allowUnsupportedWrites':
      return 'Allow them in its settings, or with --allow-unsupported-writes.';
    case 'givePassword':
      return 'Give one in the connection, as with --password-env.';
    case 'giveToken':
      return 'For a token from elsewhere, add the connection with --token-file or --token-command.';
    case 'giveTlsFile':
      return `Give it as the connection's ${TLS_FILES[remedy.file]} (--${remedy.file}-file).`;
    case 'force':
      return 'Stop them first, or force it (--force) to disconnect them.';
    case 'cancelJob':
      return 'Wait for it, or cancel it with `weir jobs cancel`.';
    case 'resumeWithConnection':
      return 'Resume it with the same -c, or --to-connection, that it was started with.';
    case 'answerCluster': {
      const { record, topic } = remedy.question;
      const command = (verb: string): string => `\`weir cluster ${verb} ${record} --topic ${topic}\``;
      return `With the same -c, run ${command('assign')} if it is, or ${command('separate')} if it is not.`;
    }
    case 'markQueue':
      return 'If it is one, say so with `weir dlq mark`.';
    case 'confirmFields':
      return `See what Weir proposes with \`weir dlq mark ${remedy.queue} --preview\`, and confirm it with --accept. Or give the mark a --source, or the replay a --to.`;
    case 'decideUnknown':
      return 'Ask its consumers. Then replay with --unknown send or --unknown skip.';
    case 'assumeSchema':
      return `Name one of ${remedy.versions.join(', ')} with --assume-schema.`;
    case 'chooseSchema':
      return 'Choose the schema (--schema latest, none or a version), or the connection that the messages are from.';
    case 'useExportFormat':
      return 'Nothing was sent. Each line is one message, as `weir read --json` prints it. --format takes other files.';
    case 'chooseFormat': {
      const { format, keyField, valueField } = remedy.reading;
      const fields = keyField === undefined ? '' : ` --key-field ${keyField} --value-field ${valueField}`;
      return `Nothing was sent. The file looks like ${FORMAT_NAMES[format]}: use --format ${format}${fields}.`;
    }
    case 'readMore':
      return [remedy.allParts && 'Leave out --quick to read the rest.', remedy.exact && 'Add --exact to read it too.']
        .filter(Boolean)
        .join(' ');
    case 'seeKeyHistory':
      return remedy.isDeleted
        ? 'Its earlier values are in its history: `weir key messages`.'
        : 'See them with `weir key messages`.';
    case 'narrowSearch':
      return 'Narrow it, or use `weir read`, which has no such limit.';
    case 'leaveOut': {
      const list = new Intl.ListFormat('en-GB', { type: remedy.which === 'one' ? 'disjunction' : 'conjunction' });
      return `Drop ${list.format(remedy.options.map((option) => `--${option}`))}.`;
    }
  }
}

/** A failure as the command line prints it: with its remedy in words, as part of the `hint` that scripts know. */
export function withRemedyAsHint({ remedy, ...failure }: Failure): Failure {
  if (!remedy) return failure;
  return { ...failure, hint: [describeRemedy(remedy), failure.hint].filter(Boolean).join(' ') };
}

function withHints(value: unknown, field?: string): unknown {
  if (typeof value !== 'object' || value === null || CONTENT_FIELDS.has(field ?? '')) return value;
  if (Array.isArray(value)) return value.map((item) => withHints(item));
  if (FAILURE_FIELDS.has(field ?? '') && 'remedy' in value) return withRemedyAsHint(value as Failure);
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, withHints(inner, name)]));
}

/** JSON in which every failure, however deep, has its remedy as a hint. */
export function stringifyWithHints(value: unknown): string {
  const json = JSON.stringify(value);
  return json.includes('"remedy":{') ? JSON.stringify(withHints(value)) : json;
}
