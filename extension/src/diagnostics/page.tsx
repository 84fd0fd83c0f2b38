import { useEffect, useMemo, useState } from "preact/hooks";
import type { Look, Overview } from "../protocol/contracts";
import type { Account } from "../protocol/http";
import "../ui/base.css";
import { Logo, Problem } from "../ui/parts";
import { Api } from "./api";
import { ArchivePage } from "./archive";
import { type Clip, phraseClip } from "./clip";
import { useLoaded } from "./hooks";
import "./diagnostics.css";
import { Inspector } from "./inspector";
import { MonitorPage } from "./monitor";
import { clock } from "./phrase";
import { say } from "./words";

const TABS = ["monitor", "archive", "compare", "log"] as const;
const OVERVIEW_MS = 5000;

export function Diagnostics({ account }: { account?: Account | null }) {
  useEffect(() => {
    document.title = `Sayso · ${say.title}`;
  }, []);
  if (account) return <Pages account={account} />;
  return (
    <main class="diagnostics">
      <p class="card">{say.notPaired}</p>
    </main>
  );
}

function Pages({ account }: { account: Account }) {
  const [tab, setTab] = useState<(typeof TABS)[number]>("monitor");
  const [user, setUser] = useState(account.user);
  const [clip, choose] = useState<Clip>();
  const api = useMemo(() => new Api(account, user), [account, user]);
  const { value: overview, error } = useLoaded(() => api.read<Overview>("overview"), [account], OVERVIEW_MS);
  const shared = { api, workflowsUrl: overview?.workflows_url ?? null };

  function open(next: typeof tab, chosen = clip) {
    choose(chosen);
    setTab(next);
  }

  return (
    <main class="diagnostics">
      <header>
        <Logo />
        <h1>{say.title}</h1>
        {TABS.map((name) => (
          <button key={name} type="button" aria-current={name === tab} onClick={() => setTab(name)}>
            {say.tabs[name]}
            {name === "log" && overview?.looks.length ? ` (${overview.looks.length})` : ""}
          </button>
        ))}
        <select
          aria-label={say.user}
          value={user}
          onChange={({ currentTarget }) => {
            choose(undefined);
            setUser(currentTarget.value);
          }}
        >
          {(overview?.users ?? [user]).map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </header>
      {error && <Problem error={error} />}
      {user !== account.user && <p class="card watched">{say.watched(user)}</p>}
      {tab === "monitor" && <MonitorPage {...shared} inspect={(phrase) => open("archive", phraseClip(phrase))} />}
      {tab === "archive" && (
        <ArchivePage
          key={user}
          {...shared}
          quota={overview?.max_recording_mebibytes}
          clip={clip}
          choose={choose}
          compare={() => open("compare")}
        />
      )}
      {tab === "compare" && !clip && <p class="card">{say.chooseFirst}</p>}
      {tab === "compare" && clip && (
        <Inspector
          api={api}
          clip={clip}
          choose={choose}
          models={overview?.compare_models ?? []}
          decodeLabel={say.runAll}
        />
      )}
      {tab === "log" && overview && <AccessLog looks={overview.looks} />}
    </main>
  );
}

function AccessLog({ looks }: { looks: Look[] }) {
  if (looks.length === 0) return <p class="card">{say.noLooks}</p>;
  return (
    <ul class="card">
      {looks.map(({ at, operator, action, audio_id }) => (
        <li key={at}>
          {clock(at)}: <strong>{operator}</strong> {say.deeds[action]} {audio_id && <code>{audio_id}</code>}
        </li>
      ))}
    </ul>
  );
}
