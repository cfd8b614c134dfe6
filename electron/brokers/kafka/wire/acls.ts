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

/** `error` is such as TOPIC_AUTHORIZATION_FAILED. */
export function missingAcl(error: string, action: string): string | undefined {
  const resource = /^(\w+)_AUTHORIZATION_FAILED$/.exec(error)?.[1]?.toLowerCase().replace('_', ' ');
  const operation = OPERATIONS.find(([wording]) => wording.test(action))?.[1];
  if (!resource || !operation) return undefined;
  // A producer that may write to no topic at all is refused in the cluster's name.
  return `no ACL allows ${operation} on ${operation === 'Write' && resource === 'cluster' ? 'any topic' : `the ${resource}`}`;
}
