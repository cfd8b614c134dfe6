/** By how the refused action is worded: the broker names only the kind of resource. */
const OPERATIONS: [action: RegExp, operation: string][] = [
  [/^read the configuration/, 'DescribeConfigs'],
  [/^(describe|find|read the offsets|list (the groups|transactions))/, 'Describe'],
  [/^(read|fetch|list the producers|move)/, 'Read'],
  [/^create/, 'Create'],
  [/^delete/, 'Delete'],
  [/^write an abort marker/, 'Alter'],
  [/^(write|add|get a producer id|take|commit|abort)/, 'Write'],
];

/** What else a grant of an operation should know. */
const NOTES: Record<string, string> = {
  Describe: ' Read and Write include it.',
  Alter: ' Before Kafka 3.8 this takes ClusterAction instead.',
};

export interface MissingAcl {
  reason: string;
  hint: string;
}

/** `resource` is such as `transactional id`. */
export function lackOf(operation: string, resource: string): MissingAcl {
  const flag = resource === 'cluster' ? '--cluster' : `--${resource.replace(' ', '-')} NAME`;
  const command = `kafka-acls --add --allow-principal User:USER --operation ${operation} ${flag}`;
  const note = resource === 'cluster' && operation === 'Describe' ? '' : (NOTES[operation] ?? '');
  return {
    reason: `no ACL allows ${operation} on the ${resource}`,
    hint: `An administrator can allow it with "${command}".${note}`,
  };
}

/** `error` is such as TOPIC_AUTHORIZATION_FAILED. */
export function missingAcl(error: string, action: string): MissingAcl | undefined {
  const resource = /^(\w+)_AUTHORIZATION_FAILED$/.exec(error)?.[1]?.toLowerCase().replace('_', ' ');
  const operation = OPERATIONS.find(([wording]) => wording.test(action))?.[1];
  if (!resource || !operation) return undefined;
  // A producer that may write to no topic at all is refused in the cluster's name.
  if (operation === 'Write' && resource === 'cluster')
    return { ...lackOf('Write', 'topic'), reason: 'no ACL allows Write on any topic' };
  // Weir looks for the coordinator of an id only to write under it.
  if (resource === 'transactional id' && action.startsWith('find')) return lackOf('Write', resource);
  if (resource === 'topic' && action.startsWith('delete offsets')) return lackOf('Read', resource);
  return lackOf(operation, resource);
}
