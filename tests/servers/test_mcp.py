"""`wayfolk serve mcp` as a separate process, with the SDK's client."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from wayfolk.core.settings.study_file import study_text

from support.real import CITIES
from support.tools import call_every_tool

TOKEN = "a token for this test only"


@pytest.fixture(scope="module")
def serve(tmp_path_factory, town_files):
    """The arguments that serve Newport, or the made-up town where there is no real data."""
    folder, newport = tmp_path_factory.mktemp("served"), CITIES / "newport"
    city = town_files.osm, [town_files.gtfs], town_files.start
    if newport.is_dir():
        city = (
            newport / "newport.osm.pbf",
            [newport / "bus_2023.gtfs.zip"],
            town_files.start.replace(2023, 6, 13),
        )
    (folder / "study.toml").write_text(study_text(folder, *city))
    return ["-m", "wayfolk", "serve", "mcp", str(folder / "study.toml")]


@contextmanager
def listening(arguments, **environment):
    command = [sys.executable, *arguments, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def test_every_tool_answers_over_stdio_and_writes_last(serve, tmp_path):
    async def explore():
        arguments = [*serve, "--reviews", str(tmp_path / "reviews.csv")]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            assert all(tool.output_schema for tool in (await client.list_tools()).tools)
            mistake = await client.call_tool("get_schedule", {"person_id": 10**6})
            return await call_every_tool(client, 2), mistake

    results, mistake = anyio.run(explore)
    assert results["recall_memories"]["memories"][0]["text"] == "The pizza was superb."
    assert len(results["list_reviews"]["subjects"]) == 2
    assert "numbered from 1 to 1000" in mistake.content[0].text
    assert "'=1+1" in (tmp_path / "reviews.csv").read_text()


def test_every_tool_answers_over_http_but_only_with_the_token(serve):
    async def explore(url):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False
            ) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await call_every_tool(client, 2)

    with listening(serve, WAYFOLK_MCP_TOKEN=TOKEN) as url:
        assert url.startswith("http://127.0.0.1:")
        assert anyio.run(explore, url)["plan_route"]["routes"]
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert httpx2.post(url, json={}, headers=headers, trust_env=False).status_code == 401


def test_one_suite_can_be_served_alone_and_web_pages_cannot_reach_it(town_files, tmp_path):
    async def names(url):
        async with Client(url) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    (tmp_path / "study.toml").write_text(f"osm = '{town_files.osm}'\ngtfs = '{town_files.gtfs}'\npeople = 5")
    with listening(
        ["-m", "wayfolk", "serve", "mcp", tmp_path / "study.toml", "--suite", "environment"]
    ) as url:
        assert anyio.run(names, url) == ["get_weather", "get_crowds", "get_events"]
        assert (
            httpx2.post(url, json={}, headers={"Origin": "http://page.test"}, trust_env=False).status_code
            == 403
        )


def test_serving_beyond_loopback_without_a_token_is_refused_before_anything_is_read(wayfolk_command):
    code, _, err = wayfolk_command("serve", "mcp", "absent.toml", "--host", "0.0.0.0", "--port", 0)
    assert (code, "WAYFOLK_MCP_TOKEN" in err) == (2, True)
