"""The agent under test. To add a kind, write a class with the one method of `target.Target`.

function.FunctionTarget       a Python callable, in a child process
endpoint.EndpointTarget       an OpenAI-compatible Chat Completions endpoint
webhook.WebhookTarget         the replay webhook
"""
