import { randomUUID } from 'node:crypto';
import { certainTime } from '../../../../shared/input/place.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { checkFilter } from '../../../codecs/filter/filter.ts';
import { readPage } from '../../messages/page.ts';
import { readMessage } from '../../scan/read-message.ts';
import { readMessages } from '../../messages/read.ts';
import { tail } from '../../messages/tail.ts';
import { resolveScope } from '../../scan/plan.ts';
import { readPlace } from '../../scan/resolve-place.ts';
import { checkExpressions } from '../../messages/search/expressions.ts';
import { sampleFields } from '../../messages/search/fields.ts';
import { OpenSearch } from '../../messages/search/open-search.ts';
import { openScanContext } from '../../scan/context.ts';
import type { Handlers } from './types.ts';

export const messageHandlers = {
  async 'place.read'(input, context) {
    const { topic, text, zone, start = '' } = input;
    const scanContext = await openScanContext(input, context);
    const scanScope = await resolveScope(scanContext, topic, {}, context.signal);
    return readPlace(scanContext, scanScope, text, { zone, after: certainTime(start)?.time }, context.signal);
  },
  'messages.page': async (input, context) => readPage(await openScanContext(input, context), input, context.signal),
  'messages.get': async (input, context) => readMessage(await openScanContext(input, context), input, context.signal),
  async *'messages.tail'(input, context) {
    yield* tail(await openScanContext(input, context), input, context.signal);
  },
  async *'messages.read'(input, context) {
    context.pool.warm();
    await checkExpressions(input);
    yield* readMessages(await openScanContext(input, context), input, context.signal);
  },

  async 'search.open'(input, context) {
    await checkExpressions(input.search);
    const searchId = randomUUID();
    const scanContext = await openScanContext(input, context);
    context.signal.throwIfAborted();
    context.session.searches.set(searchId, new OpenSearch(scanContext, input.search));
    return { searchId };
  },
  'search.run': ({ searchId }, { session, signal }) => session.openSearch(searchId).run(signal),
  'search.status': ({ searchId }, { session }) => session.openSearch(searchId).status(),
  'search.rows': (input, { session }) => session.openSearch(input.searchId).rows(input.list, input.start, input.count),
  'search.export': ({ searchId, file, format }, { session, signal }) =>
    session.openSearch(searchId).export(session.files.pathOf(file, 'write'), format, signal),
  async 'search.close'({ searchId }, { session: { searches } }) {
    const search = searches.get(searchId);
    searches.delete(searchId);
    await search?.close();
    return null;
  },

  'searches.list': (_, { store }) => store.searches.list(),
  async 'searches.save'(saved, { store }) {
    await checkExpressions(saved.search);
    await store.searches.save(saved);
    return null;
  },
  async 'searches.remove'({ name }, { store }) {
    if (!(await store.searches.remove(name))) throw new WeirError('NOT_FOUND', `No saved search is named "${name}".`);
    return null;
  },
  'filter.check': ({ where, role }) => checkFilter(where, role),
  'fields.sample': async (input, context) =>
    sampleFields(await openScanContext(input, context), input.topic, context.signal),
} satisfies Partial<Handlers>;
