import { useState } from 'react';
import type { ReactNode } from 'react';
import { openSubscription, useKnownSubscriptions } from '../features/consumers/directory.ts';
import { useRegisteredActions } from '../state/actions.ts';
import { allTopics, useCatalog } from '../state/catalog.ts';
import { openTab, openTopic, useRoute } from '../state/navigation.ts';
import { useVocabulary } from '../state/vocabulary.ts';
import { capitalised } from '../../shared/model/vocabulary.ts';
import { matchesWords } from '../ui/match.ts';
import { Picker } from '../ui/picker.tsx';
import type { Choice } from '../ui/picker.tsx';
import { describeShortcut } from '../ui/shortcut.ts';
import { byRelevance } from './palette-order.ts';

export function Palette(): ReactNode {
  const words = useVocabulary();
  const actions = useRegisteredActions((state) => state.actions);
  const namespaces = useCatalog((state) => state.namespaces);
  const route = useRoute();
  const { connection } = route;
  const [hasTyped, setTyped] = useState(false);
  const subscriptions = useKnownSubscriptions(connection, hasTyped);

  const choicesFor = (query: string): Choice[] => {
    const matches = matchesWords(query);
    const topics = allTopics(namespaces)
      .filter(({ name }) => matches(name))
      .map(({ name, shortName, namespace }) => ({
        kind: capitalised(words.topic),
        label: shortName,
        detail: namespace,
        run: () => openTopic(name),
      }));
    const offered = actions
      .filter(({ id, enabled, label }) => enabled && id !== 'go.anywhere' && matches(label))
      .map(({ label, shortcut, run }) => ({ kind: 'Action', label, detail: describeShortcut(shortcut ?? ''), run }));
    if (query === '') return [...offered, ...topics];
    const typed: Choice[] = [];
    if (route.topic !== undefined) {
      typed.push({
        kind: 'Key',
        label: `Messages with the key ${query}`,
        run: () => openTab('messages', { key: query }),
      });
    }
    if (route.connection !== undefined) {
      typed.push({
        kind: capitalised(words.topic),
        label: `Open the ${words.topic} named ${query}`,
        run: () => openTopic(query),
      });
    }
    const consumers = subscriptions
      .filter(({ name }) => matches(name))
      .map((one) => ({
        kind: 'Consumer',
        label: one.name,
        detail: one.topic,
        run: () => openSubscription(connection ?? '', one),
      }));
    // The word itself is more likely the start of an action than a part of a name.
    const actionsFirst = query.toLowerCase() === words.topic ? [...offered, ...topics] : [...topics, ...offered];
    return [...byRelevance([...actionsFirst, ...consumers], query), ...typed];
  };

  return (
    <Picker
      title="Command palette"
      placeholder={`Go to a ${words.topic}, consumer, key or action`}
      choicesFor={choicesFor}
      onType={() => setTyped(true)}
    />
  );
}
