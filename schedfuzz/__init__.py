"""schedfuzz"""
