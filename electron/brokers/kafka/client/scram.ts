import { createHash, createHmac, pbkdf2, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { WeirError } from '../../../../shared/model/errors.ts';

/** Kafka's own bounds. Fewer would make the proof cheap to crack, and far more would stall the client. */
const ITERATIONS = { least: 4096, most: 16_384 };

function distrust(what: string): WeirError {
  return new WeirError('AUTHENTICATION_FAILED', `The broker's SCRAM answer ${what}.`);
}

function attributes(message: string): Record<string, string | undefined> {
  return Object.fromEntries(message.split(',').map((attribute) => [attribute.slice(0, 1), attribute.slice(2)]));
}

/** RFC 5802. Kafka takes the password's UTF-8 bytes as they are, without SASLprep. */
export async function scram(
  { hash, username, password }: { hash: 'sha256' | 'sha512'; username: string; password: string },
  step: (message: string) => Promise<string>,
  nonce = randomBytes(18).toString('base64url'),
): Promise<void> {
  const hmac = (key: Buffer, text: string): Buffer => createHmac(hash, key).update(text).digest();
  const first = `n=${username.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${nonce}`;
  const challenge = await step(`n,,${first}`);
  const { r: bothNonces, s: salt, i } = attributes(challenge);
  if (!bothNonces?.startsWith(nonce) || !salt) throw distrust('is not for this exchange');
  const iterations = Number(i);
  if (!(Number.isInteger(iterations) && iterations >= ITERATIONS.least && iterations <= ITERATIONS.most)) {
    throw distrust(`asks for ${iterations} iterations, outside ${ITERATIONS.least} to ${ITERATIONS.most}`);
  }

  const size = hash === 'sha256' ? 32 : 64;
  const salted = await promisify(pbkdf2)(password, Buffer.from(salt, 'base64'), iterations, size, hash);
  const last = `c=biws,r=${bothNonces}`;
  const transcript = `${first},${challenge},${last}`;
  const clientKey = hmac(salted, 'Client Key');
  const signature = hmac(createHash(hash).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, at) => byte ^ signature[at]!));
  const { v: verifier } = attributes(await step(`${last},p=${proof.toString('base64')}`));
  if (verifier !== hmac(hmac(salted, 'Server Key'), transcript).toString('base64')) {
    throw distrust('does not prove that it knows the password');
  }
}
