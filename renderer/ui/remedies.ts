import type { Failure } from '../../shared/model/errors.ts';
import { FORMAT_NAMES } from '../../shared/model/produce.ts';
import type { Remedy } from '../../shared/model/remedy.ts';

const LISTINGS = {
  connections: 'Choose one of the saved connections, or add it.',
  topics: 'Look for it in the sidebar.',
  streams: 'Look for it in the sidebar.',
  consumers: 'The Consumers view lists those that exist.',
  transactions: 'The Transactions view lists those that are open.',
  mutes: 'The Overview lists the muted findings.',
  clusters: 'Plan the change again.',
  jobs: 'Activity lists the jobs.',
};
const TLS_FILES = { ca: 'CA file', cert: 'client certificate', key: 'client key' };

export function describeRemedy(remedy: Remedy): string {
  switch (remedy.kind) {
    case 'list':
      return LISTINGS[remedy.what];
    case 'allowWrites':
      return `Allow writes in the settings of "${remedy.connection}".`;
    case 'allowUnsupportedWrites':
      return "Allow them in the connection's settings.";
    case 'givePassword':
      return "Give one in the connection's settings.";
    case 'giveToken':
      return 'For a token from elsewhere, add the connection yourself, and sign in with a token from a file or a command.';
    case 'giveTlsFile':
      return `Give it as the ${TLS_FILES[remedy.file]} in the connection's TLS settings.`;
    case 'force':
      return 'Stop them first, or tick "Force it" to disconnect them.';
    case 'cancelJob':
      return 'Wait for it, or cancel it under Activity.';
    case 'resumeWithConnection':
      return 'Resume it on the command line, and give the connection as it was first given.';
    case 'answerCluster':
      return 'Say whether it is this cluster.';
    case 'markQueue':
      return 'If it is one, mark it as a dead-letter queue under Dead letters.';
    case 'confirmFields':
      return 'Confirm or set the fields with "Fields…" above the letters, or name a target.';
    case 'decideUnknown':
      return 'Ask its consumers. Then replay it, choosing whether to send or skip such messages.';
    case 'assumeSchema':
      return `Give the version to assume: one of ${remedy.versions.join(', ')}.`;
    case 'chooseSchema':
      return 'Choose the schema to send with: the latest, none or a version.';
    case 'useExportFormat':
      return 'Nothing was sent. Each line is one message, as a JSON Lines export writes it.';
    case 'chooseFormat': {
      const { format, keyField, valueField } = remedy.reading;
      const fields = keyField === undefined ? '' : `, with "${keyField}" for the key and "${valueField}" for the value`;
      return `Nothing was sent. The file looks like ${FORMAT_NAMES[format]}: choose that format${fields}.`;
    }
    case 'readMore':
      return 'The key may be in what was not read. Read the rest to be sure.';
    case 'seeKeyHistory':
      return remedy.isDeleted ? "Its earlier values are in the key's history." : "See them in the key's history.";
    case 'narrowSearch':
      return 'Narrow it by time, key or filter.';
    case 'leaveOut':
      return remedy.which === 'one' ? 'Choose one of the two.' : 'Leave out the range.';
  }
}

/** What to do about a failure, in the window's words. Empty if nothing is known. */
export function adviceFor({ remedy, hint }: Failure): string {
  return [remedy && describeRemedy(remedy), hint].filter(Boolean).join(' ');
}
