import { create } from 'zustand';

/** What a view needs to come back as it was, such as a key, a part or a position. */
export type RouteParams = Record<string, string | undefined>;

/** A place in the app. Without a connection it is the first screen. */
export interface Route {
  connection?: string;
  page?: string;
  topic?: string;
  tab?: string;
  params?: RouteParams;
}

const MAX_HISTORY = 200;

export const useHistory = create<{ past: Route[]; route: Route; future: Route[] }>(() => ({
  past: [],
  route: {},
  future: [],
}));

export function useRoute(): Route {
  return useHistory((history) => history.route);
}

export function currentRoute(): Route {
  return useHistory.getState().route;
}

export function navigate(next: Route): void {
  const { past, route } = useHistory.getState();
  if (JSON.stringify(next) === JSON.stringify(route)) return;
  useHistory.setState({ past: [...past.slice(-MAX_HISTORY), route], route: next, future: [] });
}

/** Stays on the same tab, so that topics can be compared. */
export function openTopic(topic: string): void {
  const { connection, tab } = currentRoute();
  navigate({ connection, topic, tab });
}

export function openTab(tab: string, params?: RouteParams): void {
  const { connection, topic } = currentRoute();
  navigate({ connection, topic, tab, params });
}

/** Changes the current place without adding a step to go back through. */
export function setParams(params: RouteParams): void {
  useHistory.setState(({ route }) => ({ route: { ...route, params: { ...route.params, ...params } } }));
}

export function goBack(): void {
  const { past, route, future } = useHistory.getState();
  const previous = past.at(-1);
  if (previous) useHistory.setState({ past: past.slice(0, -1), route: previous, future: [route, ...future] });
}

export function goForward(): void {
  const { past, route, future } = useHistory.getState();
  const [next, ...later] = future;
  if (next) useHistory.setState({ past: [...past, route], route: next, future: later });
}

/** Follows a connection's new name, or with null leaves it and drops its places. */
export function redirectConnection(from: string, to: string | null): void {
  const redirect = (route: Route): Route[] => {
    if (route.connection !== from) return [route];
    return to === null ? [] : [{ ...route, connection: to }];
  };
  useHistory.setState(({ past, route, future }) => ({
    past: past.flatMap(redirect),
    route: redirect(route)[0] ?? {},
    future: future.flatMap(redirect),
  }));
}
