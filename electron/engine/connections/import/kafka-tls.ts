import { TLS_SLOTS } from '../../../../shared/model/secrets.ts';
import type { TlsOwner } from '../../../../shared/model/secrets.ts';
import { unlessEmpty } from './found.ts';
import type { ImportedProfile, ImportedSettings, TlsRole } from './found.ts';

const PREFIXES: Record<TlsOwner, string> = { connection: '', registry: 'schema.registry.' };
const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----(.*?)-----END \1-----/gs;

/** A property's value has lost its line breaks, which OpenSSL needs. */
function restorePem(text: string): string {
  const blocks = [...text.matchAll(PEM_BLOCK)].map(([, label, body]) => {
    const lines = body!.replace(/\s/g, '').match(/.{1,64}/g) ?? [];
    return `-----BEGIN ${label}-----\n${lines.join('\n')}\n-----END ${label}-----\n`;
  });
  return blocks.join('');
}

/** The `ssl.` properties of the brokers, or those of the schema registry. */
export function kafkaTlsOf(
  found: ImportedSettings,
  properties: Map<string, string>,
  owner: TlsOwner,
): ImportedProfile['tls'] {
  const [prefix, slots] = [PREFIXES[owner], TLS_SLOTS[owner]];
  const get = (name: string): string | undefined => properties.get(prefix + name) || undefined;
  const inline = (role: TlsRole, name: string): string | undefined => {
    const text = get(name);
    if (text === undefined) return undefined;
    found.pem[owner][role] = restorePem(text);
    if (found.pem[owner][role] !== '') return found.file;
    throw found.refuse(`${prefix}${name} holds no PEM text`, 'End each of its lines but the last with \\.');
  };
  const trustStore = found.optionalPath(get('ssl.truststore.location'));
  const keyFile =
    inline('key', 'ssl.keystore.key') ?? found.optionalPath(get('ssl.keystore.location') ?? get('ssl.key.location'));
  const hostCheck = properties.get(`${prefix}ssl.endpoint.identification.algorithm`)?.toLowerCase();
  return unlessEmpty({
    caFile: inline('ca', 'ssl.truststore.certificates') ?? trustStore ?? found.optionalPath(get('ssl.ca.location')),
    trustStorePassword: trustStore
      ? found.secretOrVariable(slots.trustStorePassword, get('ssl.truststore.password'))
      : undefined,
    certFile: inline('cert', 'ssl.keystore.certificate.chain') ?? found.optionalPath(get('ssl.certificate.location')),
    keyFile,
    ...(keyFile && {
      keyStorePassword: found.secretOrVariable(slots.keyStorePassword, get('ssl.keystore.password')),
      keyPassphrase: found.secretOrVariable(slots.keyPassphrase, get('ssl.key.password')),
    }),
    skipHostnameCheck: hostCheck === '' || hostCheck === 'none' || undefined,
    allowInsecure: get('enable.ssl.certificate.verification')?.toLowerCase() === 'false' || undefined,
  });
}
