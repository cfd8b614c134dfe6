import { expect, test } from 'vitest';
import { scram } from './scram.ts';

// The example of RFC 7677.
const NONCE = 'rOprNGfwEbeRWgbNEkqO';
const BOTH = `${NONCE}%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0`;
const CHALLENGE = `r=${BOTH},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096`;
const VERIFIER = 'v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=';

async function exchange(...answers: string[]) {
  const sent: string[] = [];
  const step = (message: string) => Promise.resolve(answers[sent.push(message) - 1]!);
  await scram({ hash: 'sha256', username: 'user', password: 'pencil' }, step, NONCE);
  return sent;
}

test('the proof is that of the standard', async () => {
  expect(await exchange(CHALLENGE, VERIFIER)).toEqual([
    `n,,n=user,r=${NONCE}`,
    `c=biws,r=${BOTH},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=`,
  ]);
});

test.each([
  ['does not know the password', CHALLENGE, 'v=AAAA'],
  ['answers another nonce', CHALLENGE.replace(NONCE, 'other'), VERIFIER],
  ['asks for one iteration', CHALLENGE.replace('4096', '1'), VERIFIER],
  ['asks for a billion', CHALLENGE.replace('4096', '1000000000'), VERIFIER],
])('a server that %s is refused', async (_what, challenge, verifier) => {
  await expect(exchange(challenge, verifier)).rejects.toMatchObject({ code: 'AUTHENTICATION_FAILED' });
});
