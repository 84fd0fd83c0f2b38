import { useEffect, useState } from "preact/hooks";
import { flightWords } from "../../flight/words";
import type { ErrorInfo, Invitation } from "../../protocol/contracts";
import { Failure } from "../../protocol/failure";
import { post } from "../../protocol/http";
import { Copyable, Guide, Step } from "../../ui/guide";
import { mount } from "../../ui/mount";
import { Problem, Prose } from "../../ui/parts";
import { words } from "../../ui/words";

/** The extension's content script marks the page, and handles the press of #connect. */
function useInstalled(): boolean {
  const [installed, setInstalled] = useState(false);
  useEffect(() => {
    const look = () => setInstalled(document.documentElement.dataset.sayso === "installed");
    new MutationObserver(look).observe(document.documentElement, { attributes: true });
    look();
  }, []);
  return installed;
}

function HowToInstall({ folder }: { folder?: string | null }) {
  return (
    <>
      <ol>
        {!folder && (
          <li>
            <a href="/extension.zip">{words.download}</a>. {words.unzip}
          </li>
        )}
        <li>
          {words.openExtensions}
          <Copyable text="chrome://extensions" />
        </li>
        <li>{words.developerMode}</li>
        <li>
          {folder ? words.loadFolder : words.loadUnzipped}
          {folder && <Copyable text={folder} />}
        </li>
      </ol>
      <p class="progress">
        <span class="pulse" />
        {words.waitingForInstall}
      </p>
    </>
  );
}

function Connect() {
  return (
    <>
      <p>{words.connectText}</p>
      <button type="button" id="connect" class="primary">
        {words.connect}
      </button>
    </>
  );
}

function Welcome({ secret }: { secret: string }) {
  const installed = useInstalled();
  const [invitation, setInvitation] = useState<Invitation>();
  const [error, setError] = useState<ErrorInfo>();
  useEffect(() => {
    if (!secret) return;
    post(location.origin, "/auth/invite", { secret }).then(setInvitation, (cause) =>
      setError(Failure.from(cause).info),
    );
  }, [secret]);

  return (
    <Guide title={words.welcomeTitle(invitation?.user)} text={words.welcomeText}>
      {error && <Problem error={error} />}
      <p class="card">
        <a href={`/flight/#${secret}`}>{flightWords.invitation}</a>
      </p>
      <div aria-live="polite">
        <Step number={1} title={words.installTitle} done={installed}>
          {installed ? (
            <p>{words.installed}</p>
          ) : (
            (invitation || !secret) && <HowToInstall folder={invitation?.extension_folder} />
          )}
        </Step>
        <Step number={2} title={words.connectTitle}>
          {secret ? (
            installed && invitation && <Connect />
          ) : (
            <p>
              <Prose text={words.noSecret} />
            </p>
          )}
        </Step>
        <Step number={3} title={words.microphoneTitle} />
        <Step number={4} title={words.firstTitle} />
      </div>
    </Guide>
  );
}

addEventListener("hashchange", () => location.reload());
mount(<Welcome secret={location.hash.slice(1)} />);
