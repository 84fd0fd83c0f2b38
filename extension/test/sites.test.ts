import { expect, test } from "vitest";
import { siteOf } from "../src/chrome/sites";

test("both domains of Chrome's store are closed, with all that is below them", () => {
  const hosts = ["chromewebstore.google.com", "chrome.google.com", "a.chrome.google.com:8080", "mychrome.google.com"];
  expect(hosts.flatMap((host) => siteOf(`https://${host}/`) ?? [])).toEqual(["https://mychrome.google.com"]);
});
