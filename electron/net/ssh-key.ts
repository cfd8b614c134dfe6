import { createPrivateKey } from 'node:crypto';
import type { KeyObject } from 'node:crypto';
import ssh2 from 'ssh2';
import type { ParsedKey } from 'ssh2';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { readUserFile } from './user-files.ts';

const PKCS8_LABEL = /-----BEGIN (ENCRYPTED )?PRIVATE KEY-----/;

function sshStrings(...parts: (Buffer | string)[]): Buffer {
  return Buffer.concat(
    parts.flatMap((part) => {
      const length = Buffer.alloc(4);
      length.writeUInt32BE(Buffer.byteLength(part));
      return [length, Buffer.from(part)];
    }),
  );
}

/** As OpenSSH's PROTOCOL.key lays it out, unencrypted and without a comment. */
function openSshEd25519(key: KeyObject): string {
  const { d, x } = key.export({ format: 'jwk' });
  const [seed, point] = [Buffer.from(d!, 'base64url'), Buffer.from(x!, 'base64url')];
  const publicKey = sshStrings('ssh-ed25519', point);
  const [checkNumbers, padding, keyCount] = [Buffer.alloc(8), Buffer.of(1, 2, 3, 4, 5), Buffer.of(0, 0, 0, 1)];
  const privateKey = Buffer.concat([checkNumbers, publicKey, sshStrings(Buffer.concat([seed, point]), ''), padding]);
  const header = Buffer.concat([Buffer.from('openssh-key-v1\0'), sshStrings('none', 'none', ''), keyCount]);
  const body = Buffer.concat([header, sshStrings(publicKey, privateKey)]).toString('base64');
  return `-----BEGIN OPENSSH PRIVATE KEY-----\n${body}\n-----END OPENSSH PRIVATE KEY-----`;
}

/** ssh2 does not read PKCS #8, so the key is written again in a format that it does. */
function fromPkcs8(pem: string, passphrase: string | undefined): string {
  const isEncrypted = pem.includes('BEGIN ENCRYPTED');
  if (isEncrypted && passphrase === undefined) throw new Error('it is encrypted, and no passphrase was given');
  let key: KeyObject;
  try {
    key = createPrivateKey({ key: pem, passphrase });
  } catch (cause) {
    throw new Error(isEncrypted ? 'the passphrase does not open it' : 'it is damaged', { cause });
  }
  const type = key.asymmetricKeyType;
  if (type === 'ed25519') return openSshEd25519(key);
  if (type !== 'rsa' && type !== 'ec') throw new Error(`SSH does not sign with ${type} keys`);
  return key.export({ format: 'pem', type: type === 'rsa' ? 'pkcs1' : 'sec1' }).toString();
}

export async function readSshKey(file: string, passphrase: string | undefined): Promise<ParsedKey> {
  try {
    const text = new TextDecoder().decode(await readUserFile(file)).replaceAll(/\r\n?/g, '\n');
    if (text.includes('-----BEGIN ') && !text.includes('-----END '))
      throw new Error('it is damaged: its end is missing');
    const key = PKCS8_LABEL.test(text)
      ? ssh2.utils.parseKey(fromPkcs8(text, passphrase))
      : ssh2.utils.parseKey(text, passphrase);
    if (key instanceof Error) throw key;
    if (!key.isPrivateKey()) throw new Error('it is the public key');
    return key;
  } catch (error) {
    throw new WeirError('SECRET_UNAVAILABLE', `Cannot use the SSH key ${file}: ${messageOf(error)}`, {
      hint: "Give a private key in OpenSSH's format, PEM or PKCS #8, and its passphrase if it has one.",
    });
  }
}
