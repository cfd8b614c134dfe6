import type { ReactNode } from 'react';
import { Checkbox, TextField } from '../../ui/inputs.tsx';
import { Folded, Pair } from './form-fields.tsx';
import type { ConnectionFormState } from './form-fields.tsx';

/** These settings are parameters of the URL, so the fields read and edit that. */
export function JetStreamSection({ form }: { form: ConnectionFormState }): ReactNode {
  const [servers = '', ...rest] = form.fields.url.split('?');
  const query = new URLSearchParams(rest.join('?'));
  const set = (name: string, value: string): void => {
    if (value === '') query.delete(name);
    else query.set(name, value);
    form.change({ url: query.size > 0 ? `${servers}?${query.toString()}` : servers });
  };
  const field = (name: string, label: string, placeholder: string): ReactNode => (
    <TextField
      label={label}
      placeholder={placeholder}
      value={query.get(name) ?? ''}
      onChange={(value) => set(name, value.trim())}
    />
  );
  const domain = query.get('domain');
  return (
    <Folded title="Cluster" summary={domain ? `Domain ${domain}` : (query.get('api_prefix') ?? 'Default')}>
      <Pair>
        {field('domain', 'Domain', "The server's own")}
        <Pair>
          {field('api_prefix', 'API prefix', '$JS.API')}
          {field('inbox_prefix', 'Inbox prefix', '_INBOX')}
        </Pair>
      </Pair>
      <Checkbox
        label="Fail over to the servers that the cluster advertises"
        checked={query.get('discover') !== 'false'}
        onChange={(discovers) => set('discover', discovers ? '' : 'false')}
      />
    </Folded>
  );
}
