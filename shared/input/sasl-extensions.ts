import { WeirError } from '../model/errors.ts';

/** `logicalCluster=lkc-1,identityPoolId=pool-a`, as librdkafka takes them. A value may itself be a list. */
export function parseSaslExtensions(text: string): Record<string, string> | undefined {
  if (text.trim() === '') return undefined;
  const pairs = text.split(/,(?=[^,=]*=)/).map((pair) => {
    const [, name, value] = /^\s*([^=]+?)\s*=\s*(.+?)\s*$/s.exec(pair) ?? [];
    if (name && value) return [name, value] as const;
    throw new WeirError('INVALID_INPUT', 'Each SASL extension needs a name and a value.', {
      hint: 'Write them as logicalCluster=lkc-abc123,identityPoolId=pool-xyz.',
    });
  });
  return Object.fromEntries(pairs);
}

export function formatSaslExtensions(extensions: Record<string, string> = {}): string {
  return Object.entries(extensions)
    .map(([name, value]) => `${name}=${value}`)
    .join(', ');
}
