import { WeirError } from '../../shared/model/errors.ts';

export function unusableTlsFile(
  reason: string,
  hint = 'Give the paths of readable PEM, JKS or PKCS #12 files.',
  cause?: unknown,
): WeirError {
  return new WeirError('TLS_FAILED', `Cannot load the TLS files: ${reason}`, { hint, cause });
}
