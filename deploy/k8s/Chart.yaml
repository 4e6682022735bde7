apiVersion: v2
name: myra-voice
description: A self-hosted voice assistant for German, English and French
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
