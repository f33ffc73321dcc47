"""Sends each line of standard input through kserve's client, and prints the predictions as a line of JSON."""

import asyncio
import json
import sys

from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def predictions(url, key, model, inputs):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    tensors = [InferInput(each["name"], each["shape"], each["datatype"], each["data"]) for each in inputs]
    reply = await client.infer(url, InferRequest(model, tensors), model, {"Authorization": f"Bearer {key}"})
    await client.close()
    return reply.get_output_by_name("prediction").data


for line in sys.stdin:
    print(json.dumps(asyncio.run(predictions(**json.loads(line)))), flush=True)
