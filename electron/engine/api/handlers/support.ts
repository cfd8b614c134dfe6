import type { Handlers } from './types.ts';

export const supportHandlers = {
  async 'support.bundle'({ file }, context) {
    const path = file && context.session.files.pathOf(file, 'write');
    const { saveBundle, supportBundle } = await import('../../support/bundle.ts');
    const bundle = await supportBundle(context);
    if (path) await saveBundle(bundle, path);
    return bundle;
  },
} satisfies Partial<Handlers>;
